import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
import{a,b,c,d,e}from"./chunk-JLQEPVQE.js";import"./chunk-WFHWY3U2.js";import"./chunk-X3MH2TTR.js";import"./chunk-SCNOHF5P.js";import"./chunk-J3NXSCYE.js";export{b as DIGEST,a as Missing,e as Session,d as bodyOf,c as contentDigest};
