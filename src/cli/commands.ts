import type { CommandSpec } from './command.js';
import { namesCluster } from './flags.js';
import { choice, conflicting, flag, OPTIONS } from './options.js';

const { yes, target, scope, exclude, prune, maxDeletes, acceptTarget, concurrency, lockTimeout } =
  OPTIONS;
const { timeout, policy } = OPTIONS;
const DETAIL = [OPTIONS.summary, OPTIONS.full];
const previewDestroy = flag('--destroy', 'show what destroy would do');
const VARIABLES = [OPTIONS.var, OPTIONS.varFile];
const LOGGING = [OPTIONS.verbose, OPTIONS.logFormat];
const COMMON = [...VARIABLES, OPTIONS.json, ...LOGGING];

/**
 * Every command, in the order of `--help`. To add one, list it here and export `run` from a module
 * of its own. Nothing that this file imports may load the engine.
 */
export const COMMANDS: readonly CommandSpec[] = [
  {
    name: 'init',
    description: 'write a starter project',
    arguments: [['[dir]', 'the folder for it (default: this one)']],
    options: [OPTIONS.json, OPTIONS.verbose],
    load: () => import('./commands/init.js'),
  },
  {
    name: 'plan',
    description: 'show what an apply would do, and write nothing',
    stack: 'reads',
    options: [
      ...[target, scope, exclude, prune, maxDeletes, acceptTarget, concurrency, timeout],
      policy,
      previewDestroy,
      ...DETAIL,
      flag('--out <plan>', 'also save the plan, for apply --plan'),
      conflicting(
        choice('--format <format>', 'markdown is for a pull-request comment', ['text', 'markdown']),
        ['json'],
      ),
      flag('--detailed-exitcode', 'exit with 2 if there are changes'),
      ...COMMON,
    ],
    load: () => import('./commands/plan.js'),
  },
  {
    name: 'apply',
    description: 'make the stack true',
    stack: 'reads',
    options: [
      ...[yes, target, scope, exclude, prune, maxDeletes, acceptTarget, concurrency],
      ...[policy, timeout, lockTimeout, ...DETAIL],
      conflicting(flag('--plan <plan>', 'do what this saved plan shows, and no more'), [
        'target',
        'scope',
        'exclude',
        'prune',
        'acceptTarget',
      ]),
      flag('--no-wait', 'do not wait for tasks to be ready'),
      ...COMMON,
    ],
    load: () => import('./commands/apply.js'),
  },
  {
    name: 'watch',
    description: 'keep stacks true until stopped, or report their drift',
    stack: 'reads',
    arguments: [['[more...]', 'the files of further stacks']],
    options: [
      flag('--dry-run', 'only report drift'),
      flag('--interval <duration>', 'the pause between passes over a whole stack (default: 1m)'),
      flag(
        '--listen <[host:]port>',
        'serve /healthz, /readyz and /metrics (default host: loopback)',
      ),
      flag('--lease <duration>', 'how long a silent leader keeps its stacks (default: 1m)'),
      ...[target, scope, exclude, prune, maxDeletes, policy, concurrency, timeout],
      flag('--no-wait', 'do not hold tasks back until their dependencies are ready'),
      ...[...VARIABLES, OPTIONS.verbose, OPTIONS.logFormat],
    ],
    usageError: ({ file, args }) =>
      file === undefined && args.length > 0 ? 'give stack files or -f, not both' : undefined,
    load: () => import('./commands/watch.js'),
  },
  {
    name: 'destroy',
    description: 'delete all that the stack created or adopted',
    stack: 'names',
    options: [
      yes,
      maxDeletes,
      acceptTarget,
      policy,
      concurrency,
      timeout,
      lockTimeout,
      ...DETAIL,
      ...COMMON,
    ],
    load: () => import('./commands/destroy.js'),
  },
  {
    name: 'status',
    description: 'show what the stack owns, and what is drifted, missing or not ready',
    stack: 'either',
    options: [
      ...[target, scope, exclude, concurrency, timeout],
      conflicting(flag('--summary', 'leave out changed values, and the objects that are fine'), [
        'full',
      ]),
      flag('--full', 'list every object, and group none'),
      flag('--detailed-exitcode', 'exit with 2 if anything is drifted, missing or not ready'),
      ...COMMON,
    ],
    load: () => import('./commands/status.js'),
  },
  {
    name: 'output',
    description: "print the stack's named outputs as the world has them now",
    stack: 'reads',
    arguments: [['[name]', 'only this one, as bare text for a script']],
    options: [
      flag('--show-secrets', 'print secrets as they are'),
      ...[concurrency, timeout, ...COMMON],
    ],
    load: () => import('./commands/output.js'),
  },
  {
    name: 'list',
    description: 'name the stacks of an inventory store',
    arguments: [['[file]', "a stack file, whose store it is (default: this project's .trueup)"]],
    options: [
      flag('-n, --namespace <name>', 'the stacks in this namespace of a cluster'),
      conflicting(flag('-A, --all-namespaces', 'those in all that you may read'), ['namespace']),
      flag('--kubeconfig <file>', 'default: KUBECONFIG, else ~/.kube/config'),
      flag('--context <name>', 'default: the current context'),
      ...COMMON,
    ],
    usageError: ({ args: [file], flags }) => {
      if (file !== undefined && namesCluster(flags))
        return "give a stack file or a cluster's flags, not both";
      const hasVariables = flags.var !== undefined || flags.varFile !== undefined;
      return file === undefined && hasVariables ? 'variables go with a stack file' : undefined;
    },
    load: () => import('./commands/list.js'),
  },
  {
    name: 'explain',
    description: 'show how one task was compared, and why it changes or does not',
    stack: 'reads',
    arguments: [['<task>', 'its key or name, or a pattern with * that matches it alone']],
    options: [
      flag('--reveal', 'also show one-line text that no plan shows; it may be an unmarked secret'),
      ...[target, scope, exclude, prune, acceptTarget, concurrency, timeout, ...COMMON],
    ],
    load: () => import('./commands/explain.js'),
  },
  {
    name: 'graph',
    description: 'draw the tasks and their order, coloured by planned action',
    stack: 'reads',
    options: [
      choice('--format <format>', 'the language of the drawing (default: mermaid)', [
        'mermaid',
        'dot',
      ]),
      flag('--changed', 'only the tasks that change, and what they wait for directly'),
      conflicting(flag('--offline', 'reach no system, and so show no actions'), [
        'changed',
        'target',
        'scope',
        'exclude',
        'prune',
        'destroy',
      ]),
      ...[
        target,
        scope,
        exclude,
        prune,
        previewDestroy,
        acceptTarget,
        concurrency,
        timeout,
        ...VARIABLES,
        ...LOGGING,
      ],
    ],
    load: () => import('./commands/graph.js'),
  },
  {
    name: 'forget',
    description: 'take objects out of the inventory, and leave them as they are',
    stack: 'names',
    arguments: [['<pattern...>', 'a key, type or name, with *']],
    options: [yes, lockTimeout, ...COMMON],
    load: () => import('./commands/forget.js'),
  },
  {
    name: 'unlock',
    description: 'remove the lock of a run that is gone',
    stack: 'names',
    options: [yes, ...COMMON],
    load: () => import('./commands/unlock.js'),
  },
  {
    name: 'validate',
    description: 'check a stack file without reaching any system',
    stack: 'reads',
    options: COMMON,
    load: async () => {
      const { validateCommand } = await import('./stack-file-commands.js');
      return { run: ({ file, flags, terminal }) => validateCommand(file, flags, terminal) };
    },
  },
  {
    name: 'types',
    description: 'list task types, or the fields of one',
    arguments: [['[type]', 'a type such as host.File, or a pattern with *']],
    options: [
      flag('--from <file>', "also this stack file's own types"),
      conflicting(
        choice('--format <format>', 'markdown is a page of reference', ['text', 'markdown']),
        ['json'],
      ),
      ...COMMON,
    ],
    usageError: ({ flags }) =>
      (flags.var ?? flags.varFile) && flags.from === undefined
        ? 'variables go with --from <file>'
        : undefined,
    load: () => import('./commands/types.js'),
  },
  {
    name: 'schema',
    description: 'print JSON Schema for editors',
    arguments: [['[file]', 'a stack file, whose own task types are included']],
    options: COMMON,
    load: async () => {
      const { schemaCommand } = await import('./stack-file-commands.js');
      return { run: ({ args, flags, terminal }) => schemaCommand(args[0], flags, terminal) };
    },
  },
];
