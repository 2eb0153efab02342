import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
import{a,b,c,d,e}from"./chunk-SP6X4W4S.js";import"./chunk-HZRY7IBY.js";import"./chunk-4YMRSYV3.js";import"./chunk-6TZ6RFXQ.js";import"./chunk-SCNOHF5P.js";import"./chunk-J3NXSCYE.js";export{b as DIGEST,a as Missing,e as Session,d as bodyOf,c as contentDigest};
