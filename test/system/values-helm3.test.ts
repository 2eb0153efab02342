import { expect, it } from "vitest";
import { expectAgreementWith } from "../values/coalesce-property.js";
import { versionOf } from "../values/real-helm.js";

it("computes the values that Helm 3 computes", async () => {
  const helm = process.env.TEST_HELM3;
  expect(helm, "set TEST_HELM3 to the path of a Helm 3").toBeTruthy();
  expect((await versionOf(helm)).major).toBe(3);
  await expectAgreementWith(helm, 100);
});
