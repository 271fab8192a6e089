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

/** The same within a folder. What is not listed comes last, and may import all that is. */
const sublayers = {
  'src/engine': [
    ...['types.ts', 'options.ts', 'explanation.ts'],
    ...['ownership', 'run', 'observe', 'outputs', 'plan', 'review', 'policy'],
    ...['apply', 'prune', 'result', 'explain'],
  ],
  'src/stackfile': ['yaml', 'format', 'read', 'write'],
  'tasks/host': ['system', 'accounts', 'files', 'lines', 'trees', 'packages', 'services', 'pki'],
  'tasks/kubernetes': ['client', 'apply', 'kinds', 'manifests'],
  'tasks/aws': ['client', 'base', 'lookups', 'iam', 'ec2', 'autoscaling', 'route53', 's3', 'sqs'],
};

const inEngine = (...names) => names.map((name) => `src/engine/${name}`);
const inventoryWriters = ['src/inventory/inventory.ts', 'src/inventory/journal.ts'];

const zones = [
  ...layers.slice(0, -1).map((target, index) => ({
    target,
    from: layers.slice(index + 1),
    message: `${target} may import only from the layers before it.`,
  })),
  ...Object.entries(sublayers).flatMap(([folder, names]) =>
    names.map((name, index) => ({
      target: `${folder}/${name}`,
      from: folder,
      except: names.slice(0, index + 1),
      message: `Within ${folder}, the order is ${names.join(', ')}.`,
    })),
  ),
  {
    target: 'tasks',
    from: layers.slice(0, layers.indexOf('src/index.ts')),
    message: 'Packs are written on the public API alone: import from src/index.ts.',
  },
  ...['host', 'kubernetes', 'aws'].map((pack) => ({
    target: `tasks/${pack}`,
    from: 'tasks',
    except: [pack, 'processes.ts'],
    message: 'Packs do not import each other.',
  })),
  {
    target: inEngine(
      'run',
      'observe',
      'outputs',
      'plan',
      'review',
      'policy',
      'result',
      'explain',
      'status',
    ),
    from: [...inEngine('ownership/recorder.ts'), 'src/inventory/lock.ts', ...inventoryWriters],
    message: 'Only apply and prune can reach a writer.',
  },
  {
    target: [...inEngine('apply', 'prune'), 'src/watch'],
    from: inventoryWriters,
    message: 'The inventory is written through the Recorder alone.',
  },
];

const onlyMachine = 'A host may be another machine: use the operations of machineOf(ctx).';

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
    files: ['tasks/host/**/*.ts'],
    ignores: ['tasks/host/system/local/**'],
    rules: {
      'no-restricted-imports': [
        'error',
        { patterns: [{ regex: '^(node:)?(fs|child_process|os)(/|$)', message: onlyMachine }] },
      ],
      'no-restricted-globals': ['error', { name: 'process', message: onlyMachine }],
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
