import { createHash } from 'node:crypto';
import { declaredAt, fingerprint, secret, type Site } from '../../../src/index.js';
import { AfterIndex } from '../apply/order/after.js';
import {
  eventsOf,
  kindOf,
  nameOf,
  runsToCompletion,
  type HookEvent,
  type Side,
} from '../apply/hooks/hook.js';
import { whyKept } from '../apply/policy/keep-marks.js';
import { Ordering } from '../apply/order/ordering.js';
import { listOf } from '../apply/policy/annotations.js';
import { HOOK_OF, IGNORE } from '../apply/policy/policy.js';
import { CRD } from '../client/discovery.js';
import { isRecord, mapRecord, mergeAt, textAt, type Json } from '../client/plain-data.js';
import { Hooks, idOf } from '../kinds/hooks.js';
import type { KubernetesTask } from '../kinds/kubernetes-task.js';
import { manifest } from './manifest.js';
import { asStored } from './zero-values.js';

/** One object as a source gives it. Secrets may stand for its values. */
export interface SourceObject {
  readonly object: unknown;
  readonly site: Site;
}

/** What is known of a release whose chart trueup rendered. */
export interface Release {
  readonly name: string;
  readonly namespace?: string | undefined;
}

interface Item {
  readonly object: Json;
  readonly site: Site;
  readonly task: KubernetesTask;
  readonly id: string;
  /** Undefined for an object that is no hook. */
  readonly events: readonly HookEvent[] | undefined;
}

/** The record of a release names at most this many of its objects. */
const MAX_WITNESSES = 100;

/**
 * The tasks for objects that are installed together. Hooks that never run, such as tests, get none.
 * `unlabelled` names the release if neither `release` nor a label does.
 */
export function releaseTasks(
  objects: readonly SourceObject[],
  release?: Release,
  unlabelled?: string,
): KubernetesTask[] {
  const items = objects.flatMap(({ object, site }) => toItem(object as Json, site) ?? []);
  const members = items.filter(({ events }) => !events);
  const tasks = members.map(({ task }) => task);
  const hooks = items.filter(({ events }) => events);
  const byRelease = new Map<string | undefined, Item[]>();
  for (const hook of hooks) {
    const name = release?.name ?? releaseOf(hook);
    byRelease.set(name, [...(byRelease.get(name) ?? []), hook]);
  }
  // Charts often leave the label off some hooks.
  const [only, ...others] = [...byRelease.keys()].filter((name) => name !== undefined);
  if (others.length === 0 && hooks.length > 0) {
    byRelease.clear();
    byRelease.set(only, hooks);
  }
  for (const [name, own] of byRelease) {
    const isAnothers = (item: Item): boolean =>
      others.length > 0 &&
      releaseOf(item) !== name &&
      releaseOf(item) !== undefined &&
      byRelease.has(releaseOf(item));
    const ofRelease = members.filter((item) => !isAnothers(item));
    const named = { name: name ?? unlabelled ?? appOf(own[0]!), namespace: release?.namespace };
    tasks.push(...hookTasks(named, own, ofRelease, release === undefined));
  }
  return tasks;
}

function toItem(object: Json, site: Site): Item | undefined {
  let events: Item['events'];
  // A test may have no name of its own, so it is left out before it is checked.
  const { task } = declaredAt(site, () => {
    events = isRecord(object) ? eventsOf(object) : undefined;
    return {
      name: '',
      task: events?.length === 0 ? undefined : declaredAt(site, () => manifest(object)),
    };
  });
  return task && { object, site, task, id: idOf(task), events };
}

const releaseOf = ({ object }: Item): string | undefined =>
  textAt(object, 'metadata', 'labels', 'app.kubernetes.io/instance') ??
  textAt(object, 'metadata', 'labels', 'release');

const appOf = ({ object }: Item): string =>
  textAt(object, 'metadata', 'labels', 'app.kubernetes.io/name') ??
  textAt(object, 'metadata', 'labels', 'app') ??
  nameOf(object);

/** A passive task for the object of each hook, and the two tasks that run them. */
function hookTasks(
  release: Release,
  all: readonly Item[],
  members: readonly Item[],
  mayBeMixed: boolean,
): KubernetesTask[] {
  const memberIds = new Set(members.map(({ id }) => id));
  // A chart may repeat an object as a hook only to have it early.
  const hooks = all.filter(({ id }) => !memberIds.has(id));
  if (hooks.length === 0) return [];
  const early = earlyMembers(all, members);
  const labelled = mayBeMixed ? members.filter((item) => releaseOf(item) === release.name) : [];
  const witnesses = witnessesAmong(
    (labelled.length > 0 ? labelled : members).filter(({ id }) => !early.has(id)),
  );
  const passive = new Map(hooks.map((hook) => [hook.id, passiveTask(hook, release)]));
  const digests = hooks.map(({ object, task, id }) =>
    listOf(object, IGNORE).length > 0 ? id : `${id} ${fingerprint(task)}`,
  );
  const revision = createHash('sha256')
    .update([...digests, ...memberIds].sort().join('\n'))
    .digest('hex')
    .slice(0, 16);
  const namespace =
    release.namespace ??
    hooks.map(({ object }) => textAt(object, 'metadata', 'namespace')).find(Boolean);
  const name = release.name
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .slice(0, 150)
    .replace(/^-|-$/g, '');
  const side = (one: Side, ...events: HookEvent[]): KubernetesTask => {
    const own = hooks.filter((hook) => events.some((event) => hook.events?.includes(event)));
    const props = {
      hooks: own.map(({ object }) => withSecretsMarked(asStored(object))),
      members: [...memberIds],
      needs: [...passive.keys(), ...early],
      witnesses,
      revision,
    };
    const scoped = `${namespace === undefined ? '' : `${namespace}/`}${name}.${one}-hooks`;
    const { site } =
      own.find(({ object }) => runsToCompletion(kindOf(object))) ?? own[0] ?? hooks[0]!;
    return declaredAt(site, () => Hooks.of(scoped, props));
  };
  return [
    ...passive.values(),
    side('pre', 'pre-install', 'pre-upgrade', 'post-delete'),
    side('post', 'post-install', 'post-upgrade', 'pre-delete'),
  ];
}

const passiveTask = ({ object, site }: Item, { name }: Release): KubernetesTask =>
  declaredAt(site, () => manifest(mergeAt(object, ['metadata', 'annotations', HOOK_OF], name)));

/** The members that go before the hooks: namespaces, definitions, and what a pre-install hook names. */
function earlyMembers(hooks: readonly Item[], members: readonly Item[]): Set<string> {
  const byTask = new Map([...hooks, ...members].map((item) => [item.task, item]));
  const objects = [...byTask.keys()].flatMap((task) => task.toDeclaredObjects());
  const [ordering, after] = [new Ordering(objects), new AfterIndex(objects)];
  const twins = new Set(
    hooks
      .filter(({ events }) => events?.some((one) => /^pre-(install|upgrade)/.test(one)))
      .map(({ id }) => id),
  );
  const reached = new Set([
    ...hooks.filter(({ events }) => events?.includes('pre-install')),
    ...members.filter(
      ({ object, id }) => ['Namespace', CRD].includes(kindOf(object)) || twins.has(id),
    ),
  ]);
  for (const { task } of reached) {
    const asked = task.toDeclaredObjects().flatMap((object) => after.targetsOf(object, true));
    for (const other of [...ordering.dependenciesOf(task), ...asked])
      reached.add(byTask.get(other)!);
  }
  return new Set([...reached].filter(({ events }) => !events).map(({ id }) => id));
}

/** What is kept, or is not in a namespace, may be there without the release. */
function witnessesAmong(members: readonly Item[]): Json[] {
  const going = members.filter(({ object }) => !whyKept(kindOf(object), [object]));
  const own = going.filter(({ object }) => !/^Cluster|\.k8s\.io$/.test(kindOf(object)));
  return (own.length > 0 ? own : going).slice(0, MAX_WITNESSES).map(({ object }) => ({
    apiVersion: object.apiVersion,
    kind: object.kind,
    metadata: mapRecord(
      { name: nameOf(object), namespace: textAt(object, 'metadata', 'namespace') },
      (value) => value,
    ),
  }));
}

function withSecretsMarked(hook: Json): Json {
  if (kindOf(hook) !== 'Secret') return hook;
  return mapRecord(hook, (part, key) =>
    ['data', 'stringData'].includes(key) && isRecord(part)
      ? mapRecord(part, (value) => secret(value ?? ''))
      : part,
  );
}
