import{createRequire as __require}from"node:module";const require=__require(import.meta.url);
function s(i){let t=(e,r)=>{let n=Number(i.flagValue("source-controller",e)??r);return Number.isNaN(n)?{flag:e,bytes:r,isCertain:!1}:{flag:e,bytes:n,isCertain:i.origin!==void 0}};return{index:t("--helm-index-max-size",52428800),chart:t("--helm-chart-max-size",10485760)}}export{s as a};
