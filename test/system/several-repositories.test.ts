// One change in each of three repositories, each as a pull request that the Action checks.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { configMap, yaml } from "../support/fleet.js";
import { startGitHub } from "../support/github.js";
import { git, HostedRepository } from "../support/hosted-repository.js";
import { findingsOf } from "../support/repository.js";
import { APP, CHARTS, fleetOfSeveral } from "../support/several-repositories.js";
import { pullRequest, runStep } from "../support/workflow-step.js";

const verdicts = ({ releases }) => releases.map(({ cluster, verdict }) => `${cluster} ${verdict}`);
const urlOf = ({ origin }: HostedRepository) => pathToFileURL(origin).href;

test("a chart repository, an app repository and their fleet", { timeout: 240_000 }, async () => {
  const [charts, app] = [new HostedRepository(CHARTS), new HostedRepository(APP)];
  for (const { origin } of [charts, app]) git(origin, "tag", "v1");
  const urls = { charts: "https://git.example.com/shop/charts", app: "https://git.example.com/shop/app" };
  const fleet = new HostedRepository(fleetOfSeveral({ ...urls, productionRef: { tag: "v1" } }));
  const propose = async (hosted: HostedRepository, url: string, files, inputs) => {
    const github = await startGitHub();
    hosted.commit("topic", files);
    const afterCheckout = (workspace: string) => {
      // The clone fetches from a directory, so it gets the URL that the fleet knows as a second one.
      git(workspace, "remote", "set-url", "--add", "origin", url);
      if (inputs.fleet) git(workspace, "clone", "--depth=1", "--branch=main", urlOf(fleet), inputs.fleet);
    };
    const step = await runStep(process.execPath, github, hosted, pullRequest(hosted), {
      inputs: { offline: "true", "config-from": "base", ...inputs },
      afterCheckout,
    });
    return { ...step, comment: github.comments[0]?.body };
  };
  const withFleet = { fleet: "fleet" };

  const edit = { "charts/web/values-prod.yaml": "tag: next\n", ".prefluxrc": "rules: { chart-edit-ignored: off }\n" };
  const unbumped = await propose(charts, urls.charts, edit, { ...withFleet, cluster: "staging" });
  expect([unbumped.exitCode, verdicts(unbumped.report)]).toEqual([1, ["staging ignored"]]);
  expect(unbumped.commands).toContainEqual(
    expect.stringMatching(/^::error file=charts\/web\/values-prod\.yaml,line=1,/),
  );
  expect(unbumped.comment).toContain("switches off chart-edit-ignored");

  const bump = { "charts/web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.1\n" };
  const bumped = await propose(charts, urls.charts, bump, withFleet);
  expect([bumped.exitCode, verdicts(bumped.report)]).toEqual([0, ["production held", "staging upgrade"]]);
  expect(bumped.comment).toContain("web:next");

  const settings = { "deploy/settings.yaml": yaml(configMap("settings", { host: "store.${DOMAIN}", port: 80 })) };
  const mistyped = await propose(app, urls.app, settings, withFleet);
  expect(mistyped.exitCode).toBe(1);
  expect(findingsOf(mistyped.report)).toContain("schema-invalid deploy/settings.yaml:7");

  // The fleet's own pull request reads the chart repository through a stand-in, which its base names.
  git(charts.origin, "switch", "topic");
  fleet.commit("main", { ".prefluxrc": yaml({ sources: { [urls.charts]: charts.origin } }) });
  const release = fs.readFileSync(path.join(fleet.origin, "clusters/staging/web.yaml"), "utf8");
  const scale = { "clusters/staging/web.yaml": release.replace("replicas: 3", "replicas: 4") };
  const scaled = await propose(fleet, "https://git.example.com/shop/fleet", scale, {});
  expect([scaled.exitCode, verdicts(scaled.report)]).toEqual([0, ["staging upgrade"]]);
  expect(scaled.report.releases[0].diff).toMatch(/^\+ +replicas: 4$/m);
});
