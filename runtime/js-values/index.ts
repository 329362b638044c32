/** JavaScript values on their way in, as rows, parameters or what a user's function returns: their SQL types and values. */
export { isList, isRecord, shown, Unfit, valueAs } from './convert.ts';
export { MAX_DEPTH, settled, widened } from './infer.ts';
