export { checkTask, type CheckOptions, type TaskCase } from './check-task.js';
export { assertPlan, type ExpectedSteps } from './assert-plan.js';
export { MemoryInventory } from './memory-inventory.js';
export { planOffline, type FoundObjects } from './plan-offline.js';
