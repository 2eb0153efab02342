import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
import{a,b}from"./chunk-DUCRMXQM.js";import"./chunk-D4JHDNNV.js";import"./chunk-4YKL2B4I.js";import"./chunk-SCNOHF5P.js";import"./chunk-J3NXSCYE.js";export{a as schemaHistory,b as schemaInRelease};
