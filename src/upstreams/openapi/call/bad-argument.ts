/** An argument that cannot be sent. Its message names the field and never repeats the value, which may be secret. */
export class BadArgument extends Error {}
