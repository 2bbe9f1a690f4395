// The script that Emscripten writes. Its functions and classes are those of ../binding.
export default function create(settings: {helpers: number}): Promise<any>;
