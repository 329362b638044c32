/** Cuts an optimized plan into stages joined by exchanges, and prints the result. */
export { cutIntoStages } from './cut.ts';
export { explain, type Measurements } from './explain.ts';
export * from './graph.ts';
export * from './pipelines.ts';
