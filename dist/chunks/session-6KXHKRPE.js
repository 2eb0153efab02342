import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
import{a,b,c,d,e,f}from"./chunk-MMI6TJ4H.js";import"./chunk-UCKKJOTE.js";import"./chunk-AQRZZJRZ.js";import"./chunk-RTESLIV7.js";import"./chunk-USIUA44O.js";import"./chunk-J3NXSCYE.js";export{c as DIGEST,a as Missing,b as NotCached,f as Session,e as bodyOf,d as contentDigest};
