import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
import"./chunk-J3NXSCYE.js";import t from"../libraries/octokit-rest.cjs";var r=t,{Octokit:e}=t;export{e as Octokit,r as default};
