import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
import{a,b,c,d,e}from"./chunk-VWZUFDZP.js";import"./chunk-PLKUWSW6.js";import"./chunk-5JATGSEF.js";import"./chunk-PFCXFLCM.js";import"./chunk-J3NXSCYE.js";export{b as DIGEST,a as Missing,e as Session,d as bodyOf,c as contentDigest};
