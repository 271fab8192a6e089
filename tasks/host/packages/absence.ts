/** Set on a declared task. Hooks run on a copy, which gets it too, but cannot see the stack. */
export const IS_ABSENT = Symbol('is absent');
