import { expect } from 'chai';
import { apply, plan, type Stack } from '../../../src/index.js';
import { messages } from '../../support/expect.js';
import { changes, NO_WAIT } from '../objects.js';

/** Applies a reviewed plan, sees that the next has neither changes nor notices, and returns the first. */
export async function converge(stack: () => Stack) {
  const preview = await plan(stack());
  await apply(preview, NO_WAIT);
  const next = await plan(stack());
  expect([changes(next), messages(next)]).to.eql([[], '']);
  return preview;
}
