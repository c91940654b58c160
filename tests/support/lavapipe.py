"""Runs compute shaders on Mesa's lavapipe, which implements Vulkan on the CPU.

As a program it reads a JSON list of [binary in hexadecimal, words, workgroups], runs each shader with the words as
the buffer at binding 0, and prints the words that are left. The subgroup size is fixed when the driver loads, so
`run` starts a process for it.
"""

import glob
import json
import os
import struct
import subprocess
import sys

DRIVERS = glob.glob("/usr/share/vulkan/icd.d/lvp_icd*.json")


def run(jobs, lanes):
    """Each job is a binary, the buffer's words and a number of workgroups."""
    environment = {**os.environ, "VK_ICD_FILENAMES": os.pathsep.join(DRIVERS), "MESA_SHADER_CACHE_DISABLE": "true"}
    environment["LP_NATIVE_VECTOR_WIDTH"] = str(32 * lanes)
    given = json.dumps([(binary.hex(), *rest) for binary, *rest in jobs])
    done = subprocess.run([sys.executable, __file__], input=given, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def _main():
    import vulkan as vk

    application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 2, 0))
    instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
    physical = vk.vkEnumeratePhysicalDevices(instance)[0]
    queues = [vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])]
    device = vk.vkCreateDevice(physical, vk.VkDeviceCreateInfo(pQueueCreateInfos=queues), None)
    print(json.dumps([_dispatch(vk, device, bytes.fromhex(code), *rest) for code, *rest in json.load(sys.stdin)]))


def _dispatch(vk, device, code, words, workgroups):
    """lavapipe has one queue and one kind of memory, which the host can see. The process's end frees everything."""
    size, storage, compute = 4 * len(words), vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_PIPELINE_BIND_POINT_COMPUTE
    usage = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    buffer = vk.vkCreateBuffer(device, vk.VkBufferCreateInfo(size=size, usage=usage), None)
    needed = vk.vkGetBufferMemoryRequirements(device, buffer).size
    memory = vk.vkAllocateMemory(device, vk.VkMemoryAllocateInfo(allocationSize=needed, memoryTypeIndex=0), None)
    vk.vkBindBufferMemory(device, buffer, memory, 0)
    mapped = vk.vkMapMemory(device, memory, 0, size, 0)
    mapped[:] = struct.pack(f"<{len(words)}I", *words)

    stages = vk.VK_SHADER_STAGE_COMPUTE_BIT
    binding = vk.VkDescriptorSetLayoutBinding(binding=0, descriptorType=storage, descriptorCount=1, stageFlags=stages)
    layouts = [vk.vkCreateDescriptorSetLayout(device, vk.VkDescriptorSetLayoutCreateInfo(pBindings=[binding]), None)]
    sizes = [vk.VkDescriptorPoolSize(type=storage, descriptorCount=1)]
    pool = vk.vkCreateDescriptorPool(device, vk.VkDescriptorPoolCreateInfo(maxSets=1, pPoolSizes=sizes), None)
    sets = vk.vkAllocateDescriptorSets(device, vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts))
    whole = [vk.VkDescriptorBufferInfo(buffer=buffer, offset=0, range=size)]
    write = vk.VkWriteDescriptorSet(dstSet=sets[0], descriptorCount=1, descriptorType=storage, pBufferInfo=whole)
    vk.vkUpdateDescriptorSets(device, 1, [write], 0, None)

    module = vk.vkCreateShaderModule(device, vk.VkShaderModuleCreateInfo(codeSize=len(code), pCode=code), None)
    layout = vk.vkCreatePipelineLayout(device, vk.VkPipelineLayoutCreateInfo(pSetLayouts=layouts), None)
    stage = vk.VkPipelineShaderStageCreateInfo(stage=stages, module=module, pName="main")
    described = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
    pipeline = vk.vkCreateComputePipelines(device, vk.VK_NULL_HANDLE, 1, [described], None)[0]

    commands = vk.vkCreateCommandPool(device, vk.VkCommandPoolCreateInfo(queueFamilyIndex=0), None)
    wanted = vk.VkCommandBufferAllocateInfo(commandPool=commands, commandBufferCount=1)
    recorded = vk.vkAllocateCommandBuffers(device, wanted)[0]
    vk.vkBeginCommandBuffer(recorded, vk.VkCommandBufferBeginInfo())
    vk.vkCmdBindPipeline(recorded, compute, pipeline)
    vk.vkCmdBindDescriptorSets(recorded, compute, layout, 0, 1, sets, 0, None)
    vk.vkCmdDispatch(recorded, workgroups, 1, 1)
    vk.vkEndCommandBuffer(recorded)
    queue = vk.vkGetDeviceQueue(device, 0, 0)
    vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[recorded])], vk.VK_NULL_HANDLE)
    vk.vkQueueWaitIdle(queue)
    return struct.unpack(f"<{len(words)}I", mapped[:])


if __name__ == "__main__":
    _main()
