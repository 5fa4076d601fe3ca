"""Numba's compiler, without the work that rulenet's kernels do not need.

Numba optimises and assembles each function that a kernel calls, and again at each level
of calls. Here a function is only translated, and a kernel is optimised once, whole.
"""

import gc
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler, config, typed_passes, untyped_passes

from rulenet.compiled.lowering import LeanLowering
from rulenet.compiled.source import is_ours

# Level 3 takes twice as long, and its code is no faster. Loops still vectorise.
OPTIMISATION = 0 if config.BOUNDSCHECK else 1
# These serve closures, array expressions and the like, which only users' code may have.
_NEEDLESS = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.NopythonRewrites,
)


class Fragment(codegen.JITCodeLibrary):
    """The code of one function, which waits to be part of a kernel."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


class _WholeKernel(Fragment):
    def finalize(self) -> None:
        module, linked = self._final_module, set()
        entries = {each.name for each in module.functions if not each.is_declaration}
        waiting = list(self._linking_libraries)
        for library in waiting:  # It grows, as fragments call others.
            if library not in linked:
                linked.add(library)
                module.link_in(library._get_module_for_linking(), preserve=True)
                waiting += library._linking_libraries
        for function in module.functions:  # So LLVM may inline, change or drop them.
            if not (function.is_declaration or function.name in entries):
                function.linkage = llvm.Linkage.internal
        tuning = llvm.create_pipeline_tuning_options(OPTIMISATION)
        tuning.loop_vectorization, tuning.loop_unrolling = True, False
        tuning.loop_interleaving = False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(module, builder)
        self._finalize_final_module()


class Pipeline(compiler.CompilerBase):
    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        if library is None:
            library = _WholeKernel(target.codegen(), "kernel")
            library.enable_object_caching()
        super().__init__(typing, target, library, *others)

    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        if is_ours(self.state.func_id.func):
            manager.passes = [
                (LeanLowering if step is typed_passes.NativeLowering else step, purpose)
                for step, purpose in manager.passes
                if step not in _NEEDLESS
            ]
            manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        """Compiling makes millions of objects, and collecting them only costs time."""
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()
