/** Inline, because a browser builds a whole document for an SVG image. */
export const Mark = () => (
  <svg className="mark" viewBox="0 0 24 24" aria-hidden>
    <path fill="#ea580c" d="M2 7a5 5 0 0 1 5-5h7L7 22a5 5 0 0 1-5-5z" />
    <path fill="#7c8494" d="M17.6 2.04A5 5 0 0 1 22 7v10a5 5 0 0 1-5 5h-6.4z" />
  </svg>
);
