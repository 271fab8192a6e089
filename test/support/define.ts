import { defineTask, Stack, Task } from '../../src/index.js';
import { findType, registerType, schemaOf } from '../../src/model/task-type.js';
import { MemoryStore } from './memory-store.js';

let count = 0;

/** A task class with these fields and hooks. By default its objects live in `Class.world`. */
export function define(fields = {}, hooks = {}, defaults = {}): any {
  class Sample extends Task {
    static world = new Map<string, any>();
    static writes = 0;

    constructor() {
      super();
      Object.assign(this, defaults);
    }

    async find() {
      return Sample.world.get(this.name);
    }

    async apply(_ctx, changes) {
      Sample.writes++;
      Sample.world.set(this.name, changes.merged);
    }
  }
  Object.assign(Sample.prototype, hooks);
  const name = `sample.T${++count}`;
  defineTask(Sample, name, fields);
  try {
    schemaOf(Sample);
    // This drops the cached schema, since a test may yet set the statics of the class.
    registerType(findType(name)!);
  } catch {
    // The registry outlasts the test, and a faulty type in it would fail each later listing of types.
    globalThis[Symbol.for('trueup.types')].delete(name);
  }
  return Sample;
}

export function stackOf(...tasks: Task[]) {
  const stack = new Stack('test', { inventory: new MemoryStore() });
  stack.addAll(tasks);
  return stack;
}
