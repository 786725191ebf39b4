import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  ...typescript.configs.strict,
  {
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          selector: "JSXIdentifier[name='dangerouslySetInnerHTML'], Identifier[name='innerHTML']",
          message: "Users' text must stay text.",
        },
      ],
    },
  },
];
