import { Stack } from '../../../src/index.js';
import type { Cloud } from '../../support/cloud.js';

/** A stack of this name on a cloud, with that cloud's inventory. */
export function stackOn(cloud: Cloud, name: string, declare: (stack: Stack) => unknown) {
  const stack = new Stack(name, { connections: [cloud], inventory: cloud.store });
  declare(stack);
  return stack;
}

/** The labels that a cloud is asked to find from now on. */
export function findsOn(cloud: Cloud) {
  const found: string[] = [];
  cloud.before = (operation, name) => operation === 'find' && found.push(name);
  return found;
}
