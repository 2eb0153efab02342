import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
import{a,b}from"./chunk-6VVRDRS2.js";import"./chunk-RVW57CBA.js";import"./chunk-SKYZISA4.js";import"./chunk-PFCXFLCM.js";import"./chunk-J3NXSCYE.js";export{a as schemaHistory,b as schemaInRelease};
