/** SQL values in generated code. This layer hides NULLs, widths and encodings from the operators. */
export * from './choice.ts';
export * from './compare.ts';
export * from './data-block.ts';
export * from './emitter.ts';
export * from './exact.ts';
export * from './hash.ts';
export * from './storage.ts';
export * from './text.ts';
export * from './value.ts';
export * from './packed.ts';
export * from './packed-host.ts';
