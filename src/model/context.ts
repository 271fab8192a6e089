export type { Context } from './base-classes.js';
