/** `host/owner/name`, the same for the ssh, scp-like and https forms of one repository. */
export function repositoryIdentity(url: string): string {
  const bare = url
    .trim()
    .toLowerCase()
    .replace(/^[a-z+]+:\/\//, "")
    .replace(/^[^/]*@/, "")
    .replace(/^([^/:]+):(\d+\/|\/)?/, "$1/")
    .replace(/\/+$/, "")
    .replace(/\.git$/, "");
  return (
    bare
      .replace(/^(ssh|altssh|www)\./, "")
      // Azure DevOps and Bitbucket Server put these segments in one form only.
      .replace(/^dev\.azure\.com\/v3\//, "dev.azure.com/")
      .replace("/_git/", "/")
      .replace(/^([^/]+)\/scm\//, "$1/")
  );
}
