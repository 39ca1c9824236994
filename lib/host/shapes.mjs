// Checks that a reply of the host's looks as the adapter expects.

/**
 * The name of a type, a test, a list with the shape of its items, or an object with that of each field.
 * @typedef {string | ((value: any) => boolean) | unknown[] | { [field: string]: unknown }} Shape
 */

/**
 * Of a list only the first item is checked, so that a long log costs no more than a short one.
 * @param {any} value
 * @param {any} shape
 * @returns {boolean}
 */
export function fits(value, shape) {
  if (typeof shape === 'string') return typeof value === shape;
  if (typeof shape === 'function') return shape(value);
  if (Array.isArray(shape)) return Array.isArray(value) && (value.length === 0 || fits(value[0], shape[0]));
  const isObject = typeof value === 'object' && value !== null;
  return isObject && Object.keys(shape).every((field) => fits(value[field], shape[field]));
}

export const anything = () => true;

/** @type {(shape: Shape) => Shape} */
export const maybe = (shape) => (value) => value === undefined || value === null || fits(value, shape);

/** @type {(...shapes: Shape[]) => Shape} */
export const either =
  (...shapes) =>
  (value) =>
    shapes.some((shape) => fits(value, shape));
