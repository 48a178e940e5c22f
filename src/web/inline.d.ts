// scripts/inline-assets.js turns such an import into the text of a style sheet or of a bundled browser script.
declare module '*?inline' {
  const text: string;
  export default text;
}
