FROM node:22-bookworm-slim AS pages
WORKDIR /source/frontend
COPY frontend/package.json frontend/package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY frontend/ ./
RUN npm run build

FROM python:3.11-slim-bookworm AS packages
# openTSNE has no wheel for arm64, so there it is compiled.
RUN apt-get update && apt-get install --yes --no-install-recommends g++
RUN python -m venv /opt/pathal
ENV PATH=/opt/pathal/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY constraints.txt ./
# PyPI's torch carries its own CUDA libraries, so one image serves CPU and GPU workers.
# Each build of torch pins those itself, and the constraints would admit only PyPI's.
ARG TORCH_INDEX
RUN sed --in-place --regexp-extended '/^(cuda|nvidia)-/d' constraints.txt \
    && pip install --constraint constraints.txt ${TORCH_INDEX:+--extra-index-url $TORCH_INDEX} \
        torch torchvision
COPY pyproject.toml README.md LICENSE ./
COPY scripts/ scripts/
COPY alembic/ alembic/
COPY backend/ backend/
COPY worker/ worker/
COPY --from=pages /source/backend/pathal/static backend/pathal/static
RUN HATCH_BUILD_NO_HOOKS=true pip install --constraint constraints.txt .

FROM python:3.11-slim-bookworm
# A compiled openTSNE needs libgomp.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -r /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home pathal \
    && install --directory --owner pathal --mode 700 /data
COPY --from=packages /opt/pathal /opt/pathal

USER pathal
WORKDIR /data
ENV PATH=/opt/pathal/bin:$PATH PATHAL_HOME=/data HF_HOME=/data/weights
EXPOSE 8000
ENTRYPOINT ["pathal"]
CMD ["serve", "--host", "0.0.0.0"]
