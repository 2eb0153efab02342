import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
import{a}from"./chunk-DKIHWKOT.js";import"./chunk-J3NXSCYE.js";export default a();
