// Tasks and stacks
export { defineTask, output, Task, task, type TaskClass, type TaskLookup } from './model/task.js';
export { Stack, type StackOptions } from './model/stack.js';
export { Scope } from './model/scopes/scope.js';
export type { LookupOptions, ScopeOptions } from './model/scopes/defaults.js';
export { outputOf } from './model/output-of.js';
export { declaredAt } from './model/declare.js';
export type { Site } from './core/site.js';
export type { AddOptions, ConnectionHandle, Lifecycle, TaskOptions } from './model/task-options.js';
export type { ConnectionProps, ConnectOptions } from './model/connections/waiting-connection.js';
export type { Accepting, Default, FieldName, Found, Input, Props } from './model/props.js';
export type { Context } from './model/base-classes.js';
export {
  CHECK_PLAN,
  DESCRIBE_DELETION,
  FIND_BLOCKERS,
  FIND_HOLDINGS,
  IS_SAME_OBJECT,
  READ_MARKER,
  WRITE_MARKER,
  type Blocker,
  type Holding,
  type Installation,
} from './model/ownership.js';
export {
  DESCRIBE_ONE_OFF,
  FIND_TRIGGERS,
  IMPLY_OPTIONS,
  MAY_CREATE,
  PREFER_AFTER,
  PRUNE_EARLY,
  type ImpliedOptions,
  type OneOff,
} from './model/scheduling.js';
export {
  Connection,
  type ConnectionClass,
  type ConnectionOptions,
  type ErrorClass,
  type Target,
} from './model/base-classes.js';
export { CLEAN_UP } from './model/connections/clean-up.js';
export { RECOGNIZE_TARGET, type TargetRecognizer } from './model/connections/recognition.js';
export { checkOptions } from './core/options.js';
export type { Feed, Followed } from './model/base-classes.js';

// Fields and values
export { field, type FieldDeclaration, type FieldSpec } from './values/field.js';
export type { FieldOptions, FieldType, ScalarType } from './core/field-types.js';
export { t } from './values/types.js';
export { ABSENT, type Absent } from './core/markers.js';
export { interpolate, secret, type Output } from './values/output.js';
export { resource } from './values/resources.js';
export { textOf } from './values/computed/text.js';
export type { Resource } from './values/resource.js';
export { generated, randomPassword, type PasswordOptions } from './values/computed/generated.js';
export { localAddress } from './core/local-address.js';
export { decodeText } from './core/decode.js';
export { isKnown } from './values/scan.js';

// Comparing
export { buildChanges, type ChangeOptions } from './diff/build-changes.js';
export type { ChangeKind, ChangeSet, FieldChange } from './model/changes.js';
export { joinPath, splitPath } from './core/paths.js';
export { fingerprint, fingerprintOf, matchesFingerprint } from './diff/fingerprint.js';

// Running
export { apply, destroy, loadPlan, plan } from './engine/api.js';
export { explain, type ExplainOptions } from './engine/explain.js';
export type { Cause, Explanation, FieldExplanation, Wait } from './engine/explanation.js';
export { status, type StatusOptions } from './engine/status.js';
export type { ObjectState, ObjectStatus, Status } from './engine/status/types.js';
export { readOutputs, type ReadOutputsOptions } from './engine/read-outputs.js';
export { forget } from './engine/forget.js';
export { unlock } from './engine/unlock.js';
export type { ForgetOptions } from './engine/forget.js';
export type { UnlockOptions } from './engine/unlock.js';
export { watch } from './watch/watch.js';
export type { WatchEvent, WatchOptions } from './watch/types.js';
export type { RunOptions, Selector } from './engine/options.js';
export type {
  Action,
  FollowUp,
  LiveOutputs,
  Notice,
  OwnershipChange,
  Plan,
  PlanJson,
  PlannedChange,
  PlanTarget,
  Result,
  RunError,
  RunEvent,
  Step,
  StepJson,
  StepResult,
  Summary,
  Undeclared,
} from './engine/types.js';
export type { Plain } from './diff/display/plain.js';
export { LocalInventory } from './inventory/local-inventory.js';
export type { InventoryStore, OtherInventory, StoredLock } from './core/store.js';

// Policies
export type { Policy } from './model/policy.js';
export {
  policy,
  type Review,
  type Reviewed,
  type ReviewedOptions,
} from './engine/policy/review.js';

// Errors and waiting
export { TrueupError, TryAgainLater, type ErrorCode, type ErrorDetails } from './core/errors.js';
export { holdsFor, waitFor, type HoldsForOptions, type WaitForOptions } from './core/waiting.js';
export { milliseconds, type Duration } from './core/duration.js';

// Reporting
export { formatPlan } from './report/plan/plan-text.js';
export { formatPlanMarkdown, type MarkdownOptions } from './report/plan/plan-markdown.js';
export { formatGraph, type GraphOptions } from './report/graph-text.js';
export { formatExplanation } from './report/explanation-text.js';
export { formatStatus } from './report/status-text.js';
export { formatResult } from './report/result-text.js';
export { formatError } from './report/error-text.js';
export type { FormatOptions } from './report/style.js';
export type { Logger, LogLevel } from './core/logger.js';

// Stack files
export * from './stackfile/index.js';
