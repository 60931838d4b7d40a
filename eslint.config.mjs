// `scripts/lint js` runs this, with the packages that scripts/js-lint pins.

import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-var": "error" } },
  { files: ["**/*.mjs"], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["**/*.js"], ignores: ["host/src/**"], languageOptions: { globals: globals.worker } },
  { files: ["host/src/**/*.js"], languageOptions: { globals: globals.browser } },
  {
    files: ["**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: "scripts/js-lint/tsconfig.guest.json" } },
    // A callback is passed as `this.parse`, and the SDK calls it on a spider.
    rules: { "@typescript-eslint/unbound-method": "off" },
  },
);
