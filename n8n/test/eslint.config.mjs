// n8n's own configuration, which must stay as it is, covers only TypeScript.
import js from '@eslint/js';
import globals from 'globals';

export default [js.configs.recommended, { languageOptions: { globals: globals.node } }];
