// ESLint's recommended rules, as it marks them itself: their own package is on npm alone.

import { createRequire } from "node:module";

const { builtinRules } = createRequire(process.argv[1])("eslint/use-at-your-own-risk");
const recommended = [...builtinRules].filter(([, rule]) => rule.meta.docs.recommended);

export default [
  {
    rules: {
      ...Object.fromEntries(recommended.map(([name]) => [name, "error"])),
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  // tsc checks the names there, and knows the browser's.
  { files: ["interfaces/web/**"], rules: { "no-undef": "off" } },
  { languageOptions: { globals: { Buffer: false, console: false, performance: false, process: false } } },
];
