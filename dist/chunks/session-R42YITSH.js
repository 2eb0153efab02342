import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
import{a,b,c,d,e,f}from"./chunk-U2YTYKM2.js";import"./chunk-N3RDN6T6.js";import"./chunk-3YWAK2TF.js";import"./chunk-RTESLIV7.js";import"./chunk-TSUD5MXF.js";import"./chunk-J3NXSCYE.js";export{c as DIGEST,a as Missing,b as NotCached,f as Session,e as bodyOf,d as contentDigest};
