import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
import{a,b,c,d,e}from"./chunk-6DRHAGV3.js";import"./chunk-BBRSYAWK.js";import"./chunk-TD6TDL6G.js";import"./chunk-Y3P6NAME.js";import"./chunk-TERMZNFL.js";import"./chunk-J3NXSCYE.js";export{b as DIGEST,a as Missing,e as Session,d as bodyOf,c as contentDigest};
