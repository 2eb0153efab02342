import { expect, test } from "vitest";
import { CHART, helmRelease, object, yaml } from "../support/fleet.js";
import { createRepository, verdictsOf } from "../support/repository.js";

const OLD_API = {
  "charts/web/templates/role.yaml": yaml(object("rbac.authorization.k8s.io/v1beta1", "Role", "reader")),
};
const release = (tag) => ({ "apps/web.yaml": yaml(helmRelease("apps/web", { values: { tag } })) });

test("a removed API that the base runs fails a release only if a version is known", async () => {
  const repository = createRepository({ ...CHART, ...OLD_API, ...release("one") }).write(release("two"));
  expect(verdictsOf(await repository.check())).toEqual({ "apps/web": "upgrade" });
  expect(verdictsOf(await repository.check({ kubeVersion: "1.30" }))).toEqual({ "apps/web": "fail" });
});

test("a removed API that the change brings fails the release with no version known", async () => {
  const bumped = { "charts/web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.1\n" };
  const repository = createRepository({ ...CHART, ...release("one") }).write({ ...OLD_API, ...bumped });
  expect(verdictsOf(await repository.check())).toEqual({ "apps/web": "fail" });
});
