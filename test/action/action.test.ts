import { actionSuite } from "../support/action-suite.js";

actionSuite(process.execPath);
