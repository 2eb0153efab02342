import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
import{a as t}from"./chunk-4YKL2B4I.js";import{hash as s}from"node:crypto";function e(n){return s("sha256",n)}function f(n,r){return t(r)?Object.fromEntries(Object.entries(r).sort(([i],[o])=>i<o?-1:1)):r}function g(n){return e(JSON.stringify(n??null,f))}export{e as a,g as b};
