import {
  buildChanges,
  field,
  isKnown,
  READ_MARKER,
  t,
  Task,
  TryAgainLater,
  waitFor,
  WRITE_MARKER,
  type ChangeSet,
  type Context,
  type Installation,
} from '../../../src/index.js';
import { invalid, occupied, unlessMissing } from '../client/errors.js';
import { checkTagCount, checkTags, checkText, type Form } from './limits.js';
import {
  checkOwner,
  hasMarker,
  readMarker,
  isThisInstallation,
  markerTags,
  PLACE_TAG,
  RESERVED_TAGS,
  TASK_TAG,
  taskTags,
  taskTagValue,
  type Tags,
} from './tags.js';

/** What `find` returns of any tagged object. Its tags include the reserved ones. */
export interface Tagged {
  tags?: Tags | undefined;
}

/** An object that carries the stack's marker in its tags from the moment it is created. */
export abstract class TaggedTask extends Task {
  /** Tags that others set are left alone. */
  @field(t.map(t.string, { merge: true, ignore: [RESERVED_TAGS] }), { dynamic: true })
  tags?: Tags;

  /**
   * The fields that a creation needs, although a task for an existing object may leave them out.
   */
  protected readonly neededToCreate: readonly string[] = [];

  /** Where the task's name is the object's name, the form that AWS demands of a new one. */
  declare protected readonly nameForm: Form | undefined;

  /** The characters that the service takes in a tag, if it does not take all. */
  declare protected readonly tagForm: Form | undefined;

  /** The object's tags after an adoption, which the change set of the same run does not show. */
  #adoptedTags: Tags | undefined;

  abstract override find(ctx: Context): Promise<Tagged | Tagged[] | undefined>;

  /** Makes the create call, and returns the ID field if there is one. `update` does the rest. */
  protected abstract create(ctx: Context, tags: Tags): Promise<object | void>;

  /**
   * Writes all changes except tags. It may be interrupted at any call, and is then called again.
   */
  protected update?(ctx: Context, changes: object, actual: object): Promise<void>;

  protected abstract setTags(ctx: Context, tags: Tags, actual: object): Promise<unknown>;

  protected abstract removeTags(ctx: Context, keys: string[], actual: object): Promise<unknown>;

  /** Makes the delete call. It may fail because the object is missing. */
  protected abstract remove(ctx: Context, actual: object): Promise<unknown>;

  /** This type's part of `checkChanges`. */
  protected checkFields?(ctx: Context, changes: object): void | Promise<void>;

  override isMarked(ctx: Context, { tags }: Tagged): boolean {
    return hasMarker(ctx, tags);
  }

  override [READ_MARKER](ctx: Context, { tags }: Tagged): Installation | undefined {
    return readMarker(ctx, tags);
  }

  override async [WRITE_MARKER](ctx: Context, actual: Tagged): Promise<void> {
    const marker = markerTags(ctx);
    const tags = { ...actual.tags, ...marker };
    checkTagCount(Object.keys(tags));
    await this.setTags(ctx, marker, actual);
    // The old place goes last, or a crash would leave a marker that any installation may claim.
    if (PLACE_TAG in tags && !(PLACE_TAG in marker)) {
      await this.removeTags(ctx, [PLACE_TAG], { ...actual, tags });
      delete tags[PLACE_TAG];
    }
    this.#adoptedTags = tags;
  }

  override async checkChanges(ctx: Context, changeSet: object): Promise<void> {
    const changes = changeSet as ChangeSet<TaggedTask>;
    checkTags(this.tags, this.tagForm);
    this.#checkTagCount(ctx, changes);
    // AWS treats empty text as unset, so there is nothing to remove.
    for (const path of changes.removed)
      if ((changes.actual as Record<string, unknown>)[path] === '') changes.drop(path as never);
    await this.checkFields?.(ctx, changes);
    if (!changes.actual) this.#checkCreation();
    else if (hasOldTaskTag(ctx, changes.actual)) {
      const actual = changes.actual.tags?.[TASK_TAG];
      changes.add({
        path: 'marker',
        actual,
        expected: taskTagValue(ctx),
        reason: 'it was renamed',
      });
    }
  }

  #checkTagCount(ctx: Context, changes: ChangeSet<TaggedTask>): void {
    if (!changes.has('tags') || !isKnown(this.tags)) return;
    const removed = changes.removedKeys('tags');
    const present = Object.keys(changes.actual ? (changes.actual.tags ?? {}) : markerTags(ctx));
    const keys = [...present, ...Object.keys(this.tags ?? {})];
    checkTagCount(keys.filter((key) => !removed.includes(key)));
  }

  #checkCreation(): void {
    if (this.nameForm) checkText('Its name', this.name, this.nameForm);
    const fields = this as Record<string, unknown>;
    const missing = this.neededToCreate.filter((name) => fields[name] === undefined);
    // If a declared ID matches nothing, the engine reports that.
    if (missing.length === 0 || fields.id !== undefined) return;
    throw invalid(
      `It does not exist, and cannot be created without ${missing.join(' and ')}.`,
      `Declare ${missing.join(' and ')}.`,
    );
  }

  async apply(ctx: Context, changeSet: object): Promise<object | void> {
    const changes = changeSet as ChangeSet<TaggedTask>;
    if (changes.actual) {
      const marker = hasOldTaskTag(ctx, changes.actual) ? taskTags(ctx) : {};
      return this.#updateExisting(ctx, changes, { ...changes.values.tags, ...marker });
    }
    // The marker comes first, so that it is written whole where tags take several calls.
    const tags = { ...markerTags(ctx), ...this.tags };
    this.#adoptedTags = undefined;
    const created = await this.create(ctx, tags);
    if (!this.update) return created;
    // Set the new ID, so that `find` reads the new object and not the one that it replaces.
    Object.assign(this, created);
    // A lagging read by name may still show the latter.
    const id = created ? idOf(created) : undefined;
    const read = async (): Promise<Tagged | undefined> =>
      (await this.#findAll(ctx)).find((one) => id === undefined || idOf(one) === id);
    const actual = await waitFor('it to appear', read, { signal: ctx.signal });
    await this.#updateExisting(ctx, buildChanges<TaggedTask>(actual, this), tags);
    return created;
  }

  /**
   * Call it before a create that would succeed on an existing object, and so mark a foreign one.
   */
  protected async checkNameIsFree(ctx: Context): Promise<void> {
    const [found] = await this.#findAll(ctx);
    if (found && !this.isMarked(ctx, found)) throw occupied();
  }

  async #findAll(ctx: Context): Promise<Tagged[]> {
    return [(await this.find(ctx)) ?? []].flat();
  }

  async #updateExisting(ctx: Context, changes: ChangeSet<TaggedTask>, tags: Tags): Promise<void> {
    const actual = { ...changes.actual, tags: { ...(this.#adoptedTags ?? changes.actual?.tags) } };
    // Removals go first, since an object holds only so many tags.
    const keys = changes.removedKeys('tags');
    if (keys.length > 0) await this.removeTags(ctx, keys, actual);
    const changed = Object.entries(tags).filter(([key, value]) => actual.tags[key] !== value);
    if (changed.length > 0) await this.setTags(ctx, Object.fromEntries(changed), actual);
    Object.assign(actual.tags, tags);
    if (changes.fields.some(({ path }) => !/^(?:tags|marker)\b/.test(path)))
      await this.update?.(ctx, changes, actual);
  }

  override async checkDelete(
    ctx: Context,
    actual: Tagged,
    doomed: ReadonlySet<string>,
  ): Promise<void> {
    checkOwner(ctx, readMarker(ctx, this.#adoptedTags ?? actual.tags));
    await this.checkContents?.(ctx, doomed, actual);
  }

  /** This type's part of `checkDelete`. */
  protected checkContents?(
    ctx: Context,
    deleting: ReadonlySet<string>,
    actual: object,
  ): Promise<void>;

  override async delete(ctx: Context, actual: object): Promise<void> {
    const accepted = await unlessMissing(this.remove(ctx, actual).then(() => true));
    const isGone = async (): Promise<boolean> =>
      !(await this.#findAll(ctx)).some((one) => idOf(one) === idOf(actual));
    if (accepted) await waitFor('it to be gone', isGone, { signal: ctx.signal });
    // Reads may learn of a new object before the delete call does.
    else if (!(await isGone()))
      throw new TryAgainLater('The call to delete it did not find it, but it is still listed.');
  }
}

const idOf = (found: object): string | undefined => (found as { id?: string }).id;

const hasOldTaskTag = (ctx: Context, { tags }: Tagged): boolean =>
  isThisInstallation(ctx, readMarker(ctx, tags)) && tags?.[TASK_TAG] !== taskTagValue(ctx);
