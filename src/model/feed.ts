export type { Feed, Followed } from './base-classes.js';
