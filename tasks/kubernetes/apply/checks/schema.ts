// Where the schema of a kind comes from: its definition, or the server's OpenAPI.
import type { Context } from '../../../../src/index.js';
import { ignoreStatus } from '../../client/api-error.js';
import { findKind, groupKind, groupOf, pathOf, type Kind } from '../../client/discovery.js';
import { Kubernetes } from '../../client/kubernetes.js';
import { isRecord, listAt, mergeAt, textAt, valueAt, type Json } from '../../client/plain-data.js';

/** The OpenAPI schema of one kind. */
export interface KindSchema {
  readonly root: Json;
  /** What `$ref` refers to, by name. */
  readonly components: Json;
}

const DEFINITIONS = { apiVersion: 'apiextensions.k8s.io/v1', plural: 'customresourcedefinitions' };
const OBJECT_META = 'io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta';

/** Other groups under k8s.io, such as the Gateway API's, are made of custom resources. */
const BUILT_IN_GROUP =
  /^[^.]*$|^(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io$/;

/** Whether the API server has the types of this group compiled in. */
export const isBuiltInGroup = (apiVersion: string): boolean =>
  BUILT_IN_GROUP.test(groupOf(apiVersion));

/** Not in `ctx.share`, which starts afresh when a task is retried. */
const pendingDefinitions = (ctx: Context): Promise<Map<string, Json>> =>
  ctx.use(Kubernetes).cached(`definitions of ${ctx.stack}`, async () => new Map<string, Json>());

/** Records whether the plan writes a definition's `spec`, for the tasks that come after it. */
export async function noteDefinition(ctx: Context, crd: Json, isWritten: boolean): Promise<void> {
  if (ctx.phase !== 'plan') return;
  const kind = `${textAt(crd, 'spec', 'names', 'kind')}.${textAt(crd, 'spec', 'group')}`;
  const pending = await pendingDefinitions(ctx);
  if (isWritten) pending.set(kind, crd);
  else pending.delete(kind);
}

/** The definition of a kind as the stack declares it, if this run creates or changes it. */
export const pendingDefinition = async (ctx: Context, kind: Kind): Promise<Json | undefined> =>
  (await pendingDefinitions(ctx)).get(groupKind(kind));

export const versionOf = ({ apiVersion }: Kind): string =>
  apiVersion.slice(apiVersion.indexOf('/') + 1);

/** The schema that objects of a kind will be held to. Undefined if none can be read. */
export async function findSchema(ctx: Context, kind: Kind): Promise<KindSchema | undefined> {
  const definition = (await pendingDefinition(ctx, kind)) ?? (await liveDefinition(ctx, kind));
  if (definition) return schemaIn(ctx, definition, kind);
  const components = await componentsOf(ctx, kind.apiVersion);
  const root = Object.values(components).find((schema) =>
    listAt(schema, 'x-kubernetes-group-version-kind').some(
      (one) =>
        textAt(one, 'kind') === kind.kind &&
        valueAt(one, 'group') === groupOf(kind.apiVersion) &&
        textAt(one, 'version') === versionOf(kind),
    ),
  );
  return isRecord(root) ? { root, components } : undefined;
}

/** It is preferred to the OpenAPI, which follows a new definition only after a while. */
async function liveDefinition(ctx: Context, kind: Kind): Promise<Json | undefined> {
  const served = isBuiltInGroup(kind.apiVersion) ? undefined : await findKind(ctx, kind);
  const name = served && `${served.plural}.${groupOf(kind.apiVersion)}`;
  return name === undefined ? undefined : read(ctx, pathOf(DEFINITIONS, undefined, name));
}

async function schemaIn(ctx: Context, crd: Json, kind: Kind): Promise<KindSchema | undefined> {
  const version = listAt(crd, 'spec', 'versions').find(
    (one) => textAt(one, 'name') === versionOf(kind),
  );
  const declared = valueAt(version, 'schema', 'openAPIV3Schema');
  if (!isRecord(declared)) return undefined;
  // A definition leaves `metadata` to the server.
  const metadata = { $ref: `#/components/schemas/${OBJECT_META}` };
  return {
    root: mergeAt(declared, ['properties'], { apiVersion: {}, kind: {}, metadata }),
    components: await componentsOf(ctx, DEFINITIONS.apiVersion),
  };
}

async function componentsOf(ctx: Context, apiVersion: string): Promise<Json> {
  const path = `/openapi/v3/${groupOf(apiVersion) ? 'apis' : 'api'}/${apiVersion}`;
  return (valueAt(await read(ctx, path), 'components', 'schemas') ?? {}) as Json;
}

const read = (ctx: Context, path: string): Promise<Json | undefined> =>
  ctx.share(`kubernetes ${path}`, (signal) =>
    ignoreStatus(ctx.use(Kubernetes).get(path, signal), 403, 503),
  );

/** A part of a schema, with its reference followed. It is empty where any value will do. */
export function resolve({ components }: KindSchema, node: unknown): Json {
  const reference = textAt(node, '$ref') ?? textAt(node, 'allOf', 0, '$ref');
  const target = reference ? valueAt(components, reference.split('/').at(-1)!) : node;
  return isRecord(target) ? target : {};
}
