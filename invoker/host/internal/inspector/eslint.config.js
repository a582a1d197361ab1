import js from "@eslint/js";
import { defineConfig } from "eslint/config";

export default defineConfig({
  files: ["*/*.js"],
  extends: [js.configs.recommended],
  rules: {
    "no-undef": "off", // tsc knows the browser's names, and finds the unknown ones.
    eqeqeq: "error",
    "no-var": "error",
    "prefer-const": "error",
    // What players type must never be read as markup.
    "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "outerHTML" }, { property: "insertAdjacentHTML" }],
  },
});
