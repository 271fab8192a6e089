import { aws } from './aws/pack.js';
import { host } from './host/pack.js';
import { kubernetes } from './kubernetes/pack.js';
import { telling } from './kubernetes/telling.js';

/** The built-in packs, in the order in which messages and the manual list them. */
export const packs = [host, { ...kubernetes, telling }, aws] as const;
