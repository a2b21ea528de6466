import js from "@eslint/js";

const globals = { process: "readonly", URL: "readonly" };

export default [js.configs.recommended, { languageOptions: { globals } }];
