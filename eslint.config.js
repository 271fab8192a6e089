import js from '@eslint/js';
import { createNodeResolver, importX } from 'eslint-plugin-import-x';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

/** Each layer may import only from those before it, types included. */
const layers = [
  'src/core',
  'src/values',
  'src/model',
  'src/diff',
  'src/graph',
  'src/inventory',
  'src/engine',
  'src/watch',
  'src/report',
  'src/loader',
  'src/stackfile',
  'src/index.ts',
  'src/testing',
  'tasks',
  'src/cli',
];

const zones = [
  ...layers.slice(0, -1).map((target, index) => ({
    target,
    from: layers.slice(index + 1),
    message: `${target} may import only from the layers before it.`,
  })),
  {
    target: 'tasks',
    from: layers.slice(0, layers.indexOf('src/index.ts')),
    message: 'Packs are written on the public API alone: import from src/index.ts.',
  },
];

export default defineConfig(
  { ignores: ['dist', 'coverage'] },
  js.configs.recommended,
  ts.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.ts', 'tasks/**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { 'import-x': importX },
    settings: {
      'import-x/extensions': ['.ts'],
      'import-x/parsers': { '@typescript-eslint/parser': ['.ts'] },
      'import-x/resolver-next': [createNodeResolver({ extensionAlias: { '.js': ['.ts', '.js'] } })],
    },
    rules: {
      'import-x/no-cycle': ['error', { ignoreExternal: true }],
      'import-x/no-restricted-paths': ['error', { zones }],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      // Hooks are async by contract, also where the fastest system call is a synchronous one.
      '@typescript-eslint/require-await': 'off',
      'no-console': 'error',
    },
  },
  {
    files: ['test/**'],
    languageOptions: { globals: globals.mocha },
    rules: {
      '@typescript-eslint/no-explicit-any': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_' }],
    },
  },
);
