import type { Field } from '../../core/field-types.js';
import { ANY_TYPE } from '../../values/field.js';
import { t } from '../../values/types.js';

// Fields for the values of a stack file that belong to no task type, such as names and options.

export const TEXT: Field = { type: t.string };
export const FLAG: Field = { type: t.boolean };
export const UNTYPED: Field = { type: ANY_TYPE };
