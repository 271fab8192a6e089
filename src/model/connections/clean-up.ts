/** The key of the `Connection` hook that removes what an unfinished write has left behind. */
export const CLEAN_UP: unique symbol = Symbol.for('trueup.cleanUp');
