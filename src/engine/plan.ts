export { isPlan, originOf } from './plan/public-plan.js';
