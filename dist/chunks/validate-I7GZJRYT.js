import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
import{a,b}from"./chunk-MPVRUX7P.js";import"./chunk-6BSAXZDL.js";import"./chunk-TV5H2YMM.js";import"./chunk-MZ5ZWSQB.js";import"./chunk-SQ2UZQ3I.js";import"./chunk-VGSHOSS3.js";import"./chunk-USIUA44O.js";import"./chunk-J3NXSCYE.js";export{a as isSameError,b as validateBuiltIn};
