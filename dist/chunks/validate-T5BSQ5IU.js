import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
import{a,b}from"./chunk-FGTPQAFR.js";import"./chunk-FQZH7KRI.js";import"./chunk-KOFMV7B5.js";import"./chunk-MZ5ZWSQB.js";import"./chunk-SQ2UZQ3I.js";import"./chunk-QOW7FOV2.js";import"./chunk-TSUD5MXF.js";import"./chunk-J3NXSCYE.js";export{a as isSameError,b as validateBuiltIn};
