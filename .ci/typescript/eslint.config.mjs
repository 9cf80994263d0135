// .ci/run copies this beside the packages that it imports, and runs ESLint from the top of the project.
import css from "@eslint/css";
import js from "@eslint/js";
import stylistic from "@stylistic/eslint-plugin";
import globals from "globals";

const message = "Names and notes must stay text. Use textContent, or build elements.";
const markupParsers = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment"];

export default [
	{ linterOptions: { reportUnusedDisableDirectives: "error" } },
	{
		files: ["**/*.{js,cjs,mjs}"],
		plugins: { stylistic },
		rules: {
			...js.configs.recommended.rules,
			"eqeqeq": "error",
			"no-eval": "error",
			"no-implied-eval": "error",
			"no-new-func": "error",
			"no-restricted-properties": [
				"error",
				...markupParsers.map((property) => ({ property, message })),
				...["write", "writeln"].map((property) => ({ object: "document", property, message })),
			],
			"no-restricted-syntax": ["error", { selector: "Property[key.name=/^(inner|outer)HTML$/]", message }],
			"prefer-const": "error",
			"stylistic/indent": ["error", "tab", { SwitchCase: 0, flatTernaryExpressions: true }],
			"stylistic/max-len": ["error", { code: 120, tabWidth: 4 }],
			"stylistic/quotes": ["error", "double", { avoidEscape: true }],
			"stylistic/semi": "error",
		},
	},
	{
		files: ["**/*.{js,cjs}"],
		ignores: ["src/web/page/**"],
		languageOptions: { sourceType: "commonjs", globals: globals.node },
	},
	{ files: ["src/web/page/**/*.js"], languageOptions: { globals: globals.browser } },
	// Tests run their scripts in Node, or in a page.
	{ files: ["tests/**/*.{js,mjs}"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
	{
		files: ["**/*.css"],
		language: "css/css",
		plugins: { css },
		rules: {
			...css.configs.recommended.rules,
			// A variable may be set in another file, or by a script.
			"css/no-invalid-properties": ["error", { allowUnknownVariables: true }],
			// The tests try the page in each browser, and "hidden" must win over any "display".
			"css/use-baseline": "off",
			"css/no-important": "off",
		},
	},
];
